"""The Slicer logic, and MRML nodes to and from images. No Qt."""
