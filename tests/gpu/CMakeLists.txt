# The simulated GPU: the backend's and the kernels' own sources, linked to sim/ in place of CUDA.
# LD_LIBRARY_PATH leads the program to it: to driver/, and to sound/ or the folder of a fault.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
find_program(PATCH patch REQUIRED)

foreach(name cuda nvidia-ml)
    add_library(sim_${name} SHARED sim/driver.cpp)
    set_target_properties(sim_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1
                                                 LIBRARY_OUTPUT_DIRECTORY driver)
endforeach()

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
if(MPI_C_FOUND AND NCCL_INCLUDE_DIR)
    add_library(sim_nccl SHARED nccl/nccl.cpp)
    target_include_directories(sim_nccl SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
    target_compile_definitions(sim_nccl PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
    target_link_libraries(sim_nccl PRIVATE cuda_headers MPI::MPI_C ${CMAKE_DL_LIBS})
    set_target_properties(sim_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY driver)
endif()

function(sim_objects name)
    add_library(${name} OBJECT ${ARGN})
    target_link_libraries(${name} PRIVATE cuda_headers)
    list(FILTER ARGN INCLUDE REGEX "\\.cu$")
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS
        "-fno-strict-aliasing;-include;${CMAKE_CURRENT_SOURCE_DIR}/sim/language.h")
endfunction()

file(GLOB runtime CONFIGURE_DEPENDS sim/*.cpp)
list(FILTER runtime EXCLUDE REGEX "/driver\\.cpp$")
sim_objects(sim_runtime ${runtime})

file(GLOB production CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/src/backends/cuda/*.c ${PROJECT_SOURCE_DIR}/kernels/cuda/*.cu)
foreach(file ${production})
    string(MAKE_C_IDENTIFIER sim_${file} objects)
    sim_objects(${objects} ${PROJECT_SOURCE_DIR}/${file})
endforeach()

# A module of all the production files. One that `patch` names is replaced by its patched copy.
function(sim_module name patch)
    add_library(sim_${name} MODULE)
    set_target_properties(sim_${name} PROPERTIES OUTPUT_NAME stoker-cuda LIBRARY_OUTPUT_DIRECTORY ${name})
    set(spoiled "")
    if(patch)
        file(STRINGS ${patch} spoiled REGEX "^\\+\\+\\+ b/")
        string(REPLACE "+++ b/" "" spoiled ${spoiled})
        get_filename_component(copy ${spoiled} NAME)
        set(copy ${CMAKE_CURRENT_BINARY_DIR}/${name}-${copy})
        add_custom_command(OUTPUT ${copy} DEPENDS ${patch} ${PROJECT_SOURCE_DIR}/${spoiled}
            COMMAND ${PATCH} --quiet --output=${copy} ${PROJECT_SOURCE_DIR}/${spoiled} ${patch})
        sim_objects(sim_${name}_spoiled ${copy})
        target_link_libraries(sim_${name} PRIVATE sim_${name}_spoiled)
        list(REMOVE_ITEM production ${spoiled})
    endif()
    foreach(file ${production})
        string(MAKE_C_IDENTIFIER sim_${file} objects)
        target_link_libraries(sim_${name} PRIVATE ${objects})
    endforeach()
    target_link_libraries(sim_${name} PRIVATE sim_runtime common)
    target_link_options(sim_${name} PRIVATE LINKER:--exclude-libs,ALL,-Bsymbolic,--wrap=nanosleep)
    foreach(call Create Destroy SetStream BackendSetAttribute BackendGetAttribute
                 BackendDestroyDescriptor BackendExecute)
        target_link_options(sim_${name} PRIVATE LINKER:--wrap=cudnn${call})
    endforeach()
endfunction()

sim_module(sound "")

# cuDNN leaks as it looks in vain for a device, from libraries that are unloaded by the time of the
# report and so cannot be suppressed by name.
function(sim_test name)
    add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES LABELS gpu-sim TIMEOUT 1800 ENVIRONMENT
        "STOKER=$<TARGET_FILE:cli>;CUDA_VISIBLE_DEVICES=0;LSAN_OPTIONS=detect_leaks=0;LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/sound:${CMAKE_CURRENT_BINARY_DIR}/driver")
endfunction()

# With the simulated GPU as `auto`, the tests of divergence, exact resume and steering serve as they are.
set(STOKER_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that has pytest")
set(pytest ${STOKER_PYTHON} -m pytest -q)
sim_test(simulated_pytorch test_pytorch cuda*)
sim_test(simulated_divergence ${pytest} tests/faults/test_input.py -k "diverg or absurd or unreadable")

# The rest start the program hundreds of times, which with cuDNN under a sanitizer is too slow.
if(STOKER_SANITIZE)
    sim_test(simulated_ops_ascending test_ops cuda*) # which test_reporting.py otherwise runs
    return()
endif()
file(GLOB faults CONFIGURE_DEPENDS faults/*.patch)
foreach(patch ${faults})
    get_filename_component(name ${patch} NAME_WE)
    sim_module(${name} ${patch})
endforeach()
sim_test(simulated_ops_descending env SIM_DESCENDING=1 $<TARGET_FILE:test_ops> cuda*)
sim_test(simulated_exact ${pytest} tests/program/test_exact.py -k "not (ref and f16)") # which has no GPU
sim_test(simulated_signals ${pytest} tests/faults/test_signals.py -k "request_to_end or sigkill")
if(TARGET sim_nccl)
    sim_test(simulated_ranks env SIM_DEVICES=2 ${pytest} tests/program/test_ranks.py -k "follow or resume_exactly or share_a_gpu or gpus or selftest")
endif()
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite ${suites})
    get_filename_component(name ${suite} NAME_WE)
    string(REPLACE test_ simulated_ name ${name})
    sim_test(${name} ${pytest} ${suite})
endforeach()
