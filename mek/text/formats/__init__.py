"""One module a file format. `mek.text.corpus` holds the table of them."""
