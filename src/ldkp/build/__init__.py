"""The paper's builder: matching titles, cleaning, BIO tags, splits and the data card."""
