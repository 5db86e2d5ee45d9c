// Light or dark: the system's choice until the person makes their own.

const STORED_THEME = "tagwright.theme";

export function startTheme(button) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const current = () => localStorage.getItem(STORED_THEME) ?? (system.matches ? "dark" : "light");
  const other = () => (current() === "dark" ? "light" : "dark");
  const show = () => {
    document.documentElement.dataset.theme = current();
    button.textContent = other() === "dark" ? "Dark theme" : "Light theme";
  };
  button.addEventListener("click", () => {
    localStorage.setItem(STORED_THEME, other());
    show();
  });
  system.addEventListener("change", show);
  show();
}
