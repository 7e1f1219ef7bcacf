"""The copying and summing behind im2col and col2im."""
