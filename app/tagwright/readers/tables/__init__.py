"""Tables of named columns: what each column holds, and the dataset that they make."""
