"""Read text: terms, sentences, dates, figures, kinds of message and changes."""
