"""What each command found, in words: the same in the terminal, in Markdown, in a notebook and on the page."""
