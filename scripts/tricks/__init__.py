"""The parts of try_tricks.py and try_flakes.py."""
