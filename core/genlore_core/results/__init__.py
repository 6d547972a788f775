"""Plain result types. They import no kernels, so the knowledge base can use them."""
