"""What maintainers run: the generators of checked-in files, and the image build."""
