# How everything is compiled.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # the CUDA module has its own copy of the lowest parts
set(CMAKE_C_VISIBILITY_PRESET hidden)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions stay on: they are cheap, and a run may last for days.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_CUDA_FLAGS_RELEASE "-O2 -lineinfo")

include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE LIBICONV_PLUG) # the second for glibc's iconv, beside GNU's header

function(options_for languages)
    add_compile_options("$<$<COMPILE_LANGUAGE:${languages}>:${ARGN}>")
endfunction()

# A fused multiply-add rounds differently, so one happens only where the source asks for it.
options_for(C,CXX -ffp-contract=off -fno-math-errno)
options_for(CUDA -fmad=false)
options_for(CUDA -Wno-deprecated-gpu-targets) # the V100 is wanted

# Runs record the linker's hash of the binary; it should not depend on where that was built.
options_for(C -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
add_link_options(LINKER:--build-id)

# So that LD_LIBRARY_PATH comes first, with conda's compiler as with Debian's.
add_link_options(LINKER:--enable-new-dtags)

options_for(C,CXX
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Wformat=2 -Wundef -Wvla
    -Wcast-qual -Wwrite-strings
    -Wno-missing-field-initializers) # members left out of an initialiser are meant to be zero
options_for(C -Wstrict-prototypes -Wmissing-prototypes)
if(STOKER_STRICT)
    options_for(C,CXX -Werror)
    options_for(CUDA --Werror=all-warnings)
endif()

# Instrumented code draws false warnings, and takes longer to optimise fully than that saves a test.
# A target whose UNSANITIZED property is set is compiled exactly as in a plain build, so that a
# compiler cache can share its objects.
if(STOKER_SANITIZE)
    set(options -fsanitize=${STOKER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                -O1 -Wno-error)
    options_for(C,CXX "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:UNSANITIZED>>>:${options}>")
    add_link_options(-fsanitize=${STOKER_SANITIZE})
endif()
