# A program for each of the main parsers of what users give. In the `fuzz` preset libFuzzer drives it, as
# `./dev fuzz` arranges. In the others it is a test, which goes once through the seeds.
#
# A target's seeds are the files that its line below names, and all in inputs/TARGET. An input that
# has found a fault belongs there.
add_library(fuzzing OBJECT fuzz.c)
target_link_libraries(fuzzing PUBLIC support)
add_library(json_mutator OBJECT mutate.c)
target_link_libraries(json_mutator PRIVATE support)

if(STOKER_SANITIZE MATCHES fuzzer)
    # No target computes, and the backends would take longer to compile than all the rest.
    foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
        get_target_property(uses workload ${property})
        list(REMOVE_ITEM uses cpu ref)
        set_target_properties(workload PROPERTIES ${property} "${uses}")
    endforeach()
    add_library(driver INTERFACE)
    target_link_options(driver INTERFACE -fsanitize=fuzzer LINKER:--gc-sections)
else()
    add_library(driver OBJECT replay.c)
    target_link_libraries(driver PRIVATE support)
endif()

function(stoker_fuzzer name)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    file(GLOB seeds CONFIGURE_DEPENDS inputs/${name}/* ${ARGN})
    add_executable(fuzz_${name} fuzz_${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE fuzzing driver)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${seeds})
    set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 120)
    list(JOIN seeds , seeds)
    file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.seeds "${seeds}")
endfunction()

stoker_fuzzer(bmp         tests/fixtures/images/*.bmp)
stoker_fuzzer(command)
stoker_fuzzer(exif)
stoker_fuzzer(experiment  experiments/*.json)
stoker_fuzzer(idx)
stoker_fuzzer(lists)
stoker_fuzzer(metrics)
stoker_fuzzer(pickle      tests/fixtures/saved/*.pth)
stoker_fuzzer(safetensors tests/fixtures/saved/*.safetensors)
stoker_fuzzer(script      tests/screens/*.script)

if(STOKER_SANITIZE MATCHES fuzzer)
    target_compile_options(json_mutator PRIVATE -fno-sanitize=fuzzer-no-link)
    foreach(name experiment metrics safetensors)
        target_link_libraries(fuzz_${name} PRIVATE json_mutator)
    endforeach()
endif()
target_link_libraries(fuzz_idx PRIVATE ZLIB::ZLIB)
target_link_options(fuzz_idx PRIVATE LINKER:--wrap=gzfread)
