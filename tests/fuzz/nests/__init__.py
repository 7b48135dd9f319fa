"""Draws loop nests, prints them as plain C or in the notation, and asks gcc what they compute."""
