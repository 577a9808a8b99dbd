"""One file for each family of Hugging Face models. None imports torch before it is used."""
