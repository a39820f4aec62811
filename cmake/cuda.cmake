# Looks for the CUDA toolkit, cuBLAS and cuDNN 9, and sets STOKER_HAS_CUDA. Failing all else,
# either library may be one that pip installed for `python3`, which has versioned names only.
set(STOKER_HAS_CUDA OFF)
if(NOT STOKER_CUDA)
    return()
endif()

find_program(STOKER_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT STOKER_NVCC)
    message(STATUS "No CUDA toolkit: building for the CPU only")
    return()
endif()
set(CMAKE_CUDA_COMPILER ${STOKER_NVCC})
if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90) # 8.6 and 8.9 run 8.0's code, and later GPUs the PTX
    execute_process(COMMAND ${STOKER_NVCC} --list-gpu-arch OUTPUT_VARIABLE offered ERROR_QUIET)
    if(offered MATCHES compute_70) # the V100, which CUDA 13 has dropped
        list(PREPEND CMAKE_CUDA_ARCHITECTURES 70-real)
    endif()
endif()

# A toolkit that does not work with this machine's compilers must not cost the CPU build.
file(WRITE ${PROJECT_BINARY_DIR}/probe.cu "__global__ void probe() {}\n")
execute_process(COMMAND ${STOKER_NVCC} -std=c++17 -arch=sm_90 -c probe.cu
                WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
                RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
if(failed)
    message(WARNING "Building for the CPU only, since ${STOKER_NVCC} does not work:\n${complaint}")
    return()
endif()
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 17)

set(roots ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}/..)
string(REGEX MATCH "^[0-9]+" cuda_major ${CMAKE_CUDA_COMPILER_VERSION})
execute_process(COMMAND python3 -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
                OUTPUT_VARIABLE packages ERROR_QUIET)
set(wheels "")
foreach(package ${packages})
    list(APPEND wheels ${package}/cudnn ${package}/cublas ${package}/cu${cuda_major})
endforeach()
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${roots} PATHS ${wheels} PATH_SUFFIXES include)
find_library(CUDNN_LIBRARY libcudnn.so.9 HINTS ${roots} PATHS ${wheels} PATH_SUFFIXES lib64 lib)
find_path(CUBLAS_INCLUDE_DIR cublasLt.h HINTS ${roots} PATHS ${wheels} PATH_SUFFIXES include)
find_library(CUBLASLT_LIBRARY libcublasLt.so.${cuda_major} HINTS ${roots} PATHS ${wheels} PATH_SUFFIXES lib64 lib)
if(NOT (CUDNN_INCLUDE_DIR AND CUBLAS_INCLUDE_DIR)) # the libraries themselves are found at run time
    message(WARNING "Building for the CPU only: there is a CUDA toolkit, but not both cuDNN 9 and "
                    "cuBLAS. See docs/gpu.md.")
    return()
endif()

set(STOKER_HAS_CUDA ON)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE
    ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${CUDNN_INCLUDE_DIR} ${CUBLAS_INCLUDE_DIR})
target_compile_definitions(cuda_headers INTERFACE CUDNN_WARN_DEPRECATED)
