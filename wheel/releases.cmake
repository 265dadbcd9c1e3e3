# The OpenCV releases that the wheel carries, as versions of PyPI's opencv-python-headless.
set(opencv4_release 4.14.0.94)
set(opencv4_sha256 4afa2ea1214453648be88259f035712454faa9039b686de7753569ba8eec1577)
set(opencv5_release 5.1.0.95)
set(opencv5_sha256 9002add14b121b9a0d64dcaff48e5cac69a7987efcf2847f7db075c2d3b9633b)
