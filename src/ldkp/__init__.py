"""Keyphrases of long scientific documents."""
