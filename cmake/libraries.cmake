# The libraries that Stoker needs. `./dev build` installs them. They are found without pkg-config,
# so that CMAKE_PREFIX_PATH alone can lead to a copy of them; see tools/gpu.sh.
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(Freetype REQUIRED)

# Makes the target `name` of a header and one or more libraries. NAME_ROOT is looked in first.
function(stoker_library name header)
    string(TOUPPER ${name} upper)
    find_path(${upper}_INCLUDE_DIR ${header} HINTS ${${upper}_ROOT}/include REQUIRED)
    add_library(${name} INTERFACE)
    target_include_directories(${name} SYSTEM INTERFACE ${${upper}_INCLUDE_DIR})
    foreach(library ${ARGN})
        find_library(${upper}_${library}_LIBRARY ${library} HINTS ${${upper}_ROOT}/lib REQUIRED)
        target_link_libraries(${name} INTERFACE ${${upper}_${library}_LIBRARY})
    endforeach()
endfunction()

stoker_library(utf8proc utf8proc.h utf8proc)
stoker_library(xxhash xxhash.h)
stoker_library(libwebp webp/demux.h webpdemux webp)
stoker_library(libtiff tiffio.h tiff)
stoker_library(giflib gif_lib.h gif)
stoker_library(libdeflate libdeflate.h deflate)
stoker_library(zip zip.h zip)
stoker_library(crypto openssl/evp.h crypto)
stoker_library(curl_headers curl/curl.h) # the library is loaded only for a download
stoker_library(curses curses.h ncursesw tinfo)
target_compile_definitions(curses INTERFACE NCURSES_WIDECHAR=1)

# Not through oneDNN's own CMake package, which on Debian asks for OpenCL's headers too.
set(ONEDNN_ROOT "" CACHE PATH "Where oneDNN is installed, if not in a usual place")
stoker_library(onednn oneapi/dnnl/dnnl.h dnnl)

# Headers of base/ include this.
include_directories(SYSTEM ${XXHASH_INCLUDE_DIR})
