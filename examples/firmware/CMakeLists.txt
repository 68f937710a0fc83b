set(HYPEE_IMAGE_DIR "" CACHE PATH "Where hypee-export --c wrote the firmware's model")
if(NOT HYPEE_IMAGE_DIR)
  message(STATUS "hypee: without HYPEE_IMAGE_DIR, only the library is built")
  return()
endif()

add_executable(firmware main.c board.c "${HYPEE_IMAGE_DIR}/hypee_model_image.c")
target_include_directories(firmware PRIVATE ../c "${HYPEE_IMAGE_DIR}")
target_link_libraries(firmware PRIVATE hypee::static m)
# There is no _sbrk, so anything that wanted a heap would fail to link.
target_link_options(firmware PRIVATE -nostartfiles "-T${CMAKE_CURRENT_SOURCE_DIR}/mps2-an500.ld"
                                     LINKER:--gc-sections LINKER:--print-memory-usage)
set_target_properties(firmware PROPERTIES LINKER_LANGUAGE C SUFFIX .elf
                                          RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
