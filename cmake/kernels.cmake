# The `kernels` part is the portable build of kernels/cpu. On x86-64 the same sources are compiled
# again for each wider instruction set, and the backend chooses among them at run time.
set(kernel_options -O3)
set(unsanitized OFF)
if(STOKER_SANITIZE STREQUAL "thread") # which cannot follow OpenMP, the only threads in there
    set(unsanitized ON)
elseif(STOKER_SANITIZE) # unrolled loops with a check at each access would take minutes to compile
    set(kernel_options "")
endif()
if(CMAKE_C_COMPILER_ID STREQUAL "Clang") # which warns of a loop that it leaves as it is written
    list(APPEND kernel_options -Wno-pass-failed)
endif()
target_compile_options(kernels PRIVATE ${kernel_options})
set_target_properties(kernels PROPERTIES UNSANITIZED ${unsanitized})

function(stoker_kernels_for isa)
    get_target_property(sources kernels SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.c$")
    list(FILTER sources EXCLUDE REGEX "/team\\.c$")
    add_library(kernels_${isa} OBJECT ${sources})
    target_compile_options(kernels_${isa} PRIVATE ${kernel_options} ${ARGN})
    set_target_properties(kernels_${isa} PROPERTIES UNSANITIZED ${unsanitized})
    target_link_libraries(kernels_${isa} PRIVATE OpenMP::OpenMP_C)
    target_sources(kernels PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    stoker_kernels_for(avx2 -DKERNELS_AVX2 -mavx2 -mfma)
    stoker_kernels_for(avx512 -DKERNELS_AVX512 -mavx512f -mavx512bw -mavx512vl -mavx512dq -mfma)
endif()
