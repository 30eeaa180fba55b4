"""Where real emphysema lies in the training scans. Model-labelled, from slices in a narrow window.

Each disc is (slice, row, column, radius) in voxels of the scan as `Scan` orients it, and holds for
the slices on either side too.
"""

DISEASED = {
    "volumes/QIN-LUNG-CT_LSC-0014.nrrd": [
        (73, 228, 160, 34), (73, 190, 125, 18), (73, 215, 315, 24),
        (76, 228, 158, 40), (76, 185, 150, 26), (76, 215, 200, 16), (76, 215, 305, 36),
        (79, 218, 162, 40), (79, 185, 150, 22), (79, 205, 300, 32),
    ],
    "volumes/LCTSC-Test-S1-101.nrrd": [
        (54, 143, 70, 22), (54, 183, 85, 22), (54, 112, 262, 16),
        (62, 142, 75, 20), (62, 203, 103, 16), (62, 135, 262, 24),
        (70, 168, 95, 28), (70, 160, 258, 24),
    ],
    "scans/QIN-LUNG-CT_LUNG-01-0013": [
        (60, 300, 130, 45), (60, 355, 160, 35), (60, 235, 165, 28), (60, 350, 370, 38),
        (70, 300, 125, 48), (70, 360, 160, 42), (70, 240, 400, 45), (70, 335, 400, 38),
        (80, 335, 150, 32), (80, 205, 375, 42),
    ],
    "scans/LIDC-IDRI_0006": [
        (75, 320, 165, 20), (75, 340, 365, 26),
        (95, 250, 150, 52), (95, 305, 170, 32), (95, 195, 315, 26),
        (112, 265, 180, 62), (112, 290, 330, 52),
    ],
    "scans/QIN-LUNG-CT_LSC-0009": [
        (72, 285, 385, 52), (72, 230, 130, 40), (82, 275, 105, 26), (82, 260, 400, 24),
    ],
    "volumes/LCTSC-Test-S1-203.nrrd": [
        (16, 88, 85, 20), (16, 193, 214, 13), (20, 105, 85, 28), (20, 188, 138, 18),
        (24, 125, 95, 36),
    ],
}  # fmt: skip

CLEAN_VOLUMES = ["volumes/LCTSC-Test-S1-103.nrrd"]
UNSURE_RIGHT_LUNG = "TCGA-THCA_DE-A4MA"
"""Dark and mottled, so it is used as neither class."""
