"""Tasks that a decoder reads and answers as strings. Here a sampler draws each problem's length."""
