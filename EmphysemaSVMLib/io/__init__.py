"""Files in and out: DICOM, images, segments, archives, spreadsheets and safe writing."""
