# Each test_*.c in unit/, conformance/ and faults/ is one program. The tests that drive the whole program
# are pytest's, and `./dev test` runs both.
stoker_library(cmocka cmocka.h cmocka)
add_compile_options(-Wno-deprecated-declarations) # cmocka 2 renames some of what its 1.1 has

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(support STATIC ${support_sources})
target_link_libraries(support PUBLIC ui engine inference audit cmocka ZLIB::ZLIB m)
target_compile_definitions(support PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

file(GLOB programs CONFIGURE_DEPENDS unit/test_*.c conformance/test_*.c faults/test_*.c)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE support)
    set_target_properties(${name} PROPERTIES BUILD_RPATH $ORIGIN/..) # where the CUDA module is
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT CUDA_VISIBLE_DEVICES=)
endforeach()

target_link_libraries(test_images PRIVATE JPEG::JPEG)
target_link_libraries(test_sharing PRIVATE OpenMP::OpenMP_C)
target_sources(test_streams PRIVATE conformance/networks.c)
target_link_options(test_records PRIVATE LINKER:--wrap=json_syntax_read)
target_link_options(test_allocation PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=posix_memalign)

# The sweeps of faults, and a second build of the whole program for them.
add_library(saboteur OBJECT faults/saboteur.c)
foreach(call malloc calloc reallocarray strndup posix_memalign pread write fsync fdatasync rename
        symlink linkat)
    target_link_options(saboteur INTERFACE LINKER:--wrap=${call})
endforeach()
target_link_libraries(test_sabotage PRIVATE saboteur)
add_executable(stoker-sabotaged $<TARGET_OBJECTS:cli>)
target_link_libraries(stoker-sabotaged PRIVATE saboteur ui engine inference audit)

# The whole program again, whose table of tasks is this file's.
add_executable(stoker-parity $<TARGET_OBJECTS:cli> tasks/parity.c)
target_link_libraries(stoker-parity PRIVATE ui engine inference audit)

# The TPE by itself, to set beside Optuna's.
add_executable(stoker-sampler bench/sampler.c)
target_link_libraries(stoker-sampler PRIVATE state)

# `./dev bench cores` compiles this for itself. Here it gets the same checks as the rest.
add_library(stoker-cores OBJECT bench/cores.c)

add_subdirectory(fuzz)

# cuDNN has planned without a device since 9.8.
if(STOKER_HAS_CUDA AND CUDNN_LIBRARY AND CUBLASLT_LIBRARY)
    file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_graph.h plans_alone REGEX DEVICEPROP_JSON)
endif()
if(plans_alone AND STOKER_SIMULATE)
    add_subdirectory(gpu)
else()
    add_test(NAME simulated_gpu COMMAND false)
    set_tests_properties(simulated_gpu PROPERTIES LABELS gpu-sim SKIP_RETURN_CODE 1)
endif()
