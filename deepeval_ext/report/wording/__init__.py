"""What each command found, in words: the same in the terminal, in Markdown and on the page."""
