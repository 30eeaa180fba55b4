slicerMacroBuildScriptedModule(NAME EmphysemaSVM SCRIPTS EmphysemaSVM.py WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT EmphysemaSVM.py SLICER_ARGS --no-main-window)
endif()
