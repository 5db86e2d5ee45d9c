from tests.support.stores import local_place, place, postgres, seaweed, shared_place, store

__all__ = ["local_place", "place", "postgres", "seaweed", "shared_place", "store"]
