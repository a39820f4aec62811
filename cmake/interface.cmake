# The program and its CUDA module share structs, so each carries a hash of the headers that define
# them, and a module that is left over from another build is refused.
file(GLOB headers CONFIGURE_DEPENDS src/ops/*.h src/tensor/tensor.h src/base/error.h src/base/gpu_usage.h
     src/base/progress.h kernels/math/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(hash "")
foreach(header ${headers})
    file(READ ${header} text)
    string(SHA1 hash "${hash}${text}")
endforeach()
file(CONFIGURE OUTPUT interface_hash.c CONTENT [[
#include "ops/backend.h"

const char backend_source_hash[] = "@hash@";
]] @ONLY)
target_sources(ops PRIVATE ${PROJECT_BINARY_DIR}/interface_hash.c)
