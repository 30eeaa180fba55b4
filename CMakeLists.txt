cmake_minimum_required(VERSION 3.28)

project(EmphysemaSVM)

# Spelled out in full: the Extension Wizard and the index read these without running CMake.
# The three addresses are empty until the project is published.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_CONTRIBUTORS "The EmphysemaSVM contributors")
set(EXTENSION_DESCRIPTION "Segments emphysema in chest CT by its texture, and measures it by region. For research, not diagnosis.")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(EmphysemaSVM)

# The macro installs only files below the folder that calls it, so the library is listed from here.
file(GLOB_RECURSE library RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS EmphysemaSVMLib/*.py)
file(GLOB_RECURSE resources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS Resources/*)
list(FILTER resources EXCLUDE REGEX "/\\.")
slicerMacroBuildScriptedModule(NAME EmphysemaSVMLib SCRIPTS ${library} RESOURCES ${resources})

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
