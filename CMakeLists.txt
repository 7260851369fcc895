cmake_minimum_required(VERSION 3.25)
project(wheelrepair VERSION 0.4.0 LANGUAGES CXX)

option(WHEELREPAIR_LIEF "Audit patched binaries with LIEF" ON)
option(WHEELREPAIR_ZYDIS "Decode instructions for --cpu with Zydis, which conda-forge lacks" OFF)
option(WHEELREPAIR_LARGE_UNITS "Join several folders into one unit: quicker from scratch, slower after an edit" OFF)
option(WHEELREPAIR_TESTS "Build the unit tests" OFF)
option(WHEELREPAIR_FUZZERS "Build the libFuzzer targets (needs Clang)" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each folder as one file, in a third of the time")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Threads REQUIRED)
include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/fetch.cmake)
wheelrepair_fetch_if_missing()
wheelrepair_find_libraries()
wheelrepair_find(CLI11)
wheelrepair_find(json)
wheelrepair_find(toml)
include(cmake/embed.cmake)

if(MSVC)
  add_compile_options(/W3 /utf-8 /permissive- /bigobj /Zc:__cplusplus /Zc:preprocessor)
else()
  # Leaving out a struct's last fields is how this code asks for their defaults.
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers)
  string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}") # As fast, and quicker to build.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC bug 105329: false alarms inside std::string.
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options(-Wno-deprecated-declarations) # It blames us for libstdc++ 12's stable_sort.
endif()
if(WIN32)
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN UNICODE _WIN32_WINNT=0x0602)
  set(other_platform posix)
else()
  set(other_platform win32)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "_${other_platform}\\.cpp$")
if(WHEELREPAIR_LIEF)
  list(FILTER sources EXCLUDE REGEX "/audit_none\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/audit_lief\\.cpp$")
endif()
if(WHEELREPAIR_ZYDIS)
  list(FILTER sources EXCLUDE REGEX "/decoder_none\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/decoder_zydis\\.cpp$")
endif()
set(program_only "/src/(cli|report)/[^/]*$")
set(program_sources ${sources})
list(FILTER program_sources INCLUDE REGEX ${program_only})
list(FILTER sources EXCLUDE REGEX ${program_only})

set(folders_of_bytes base zip pe packaging python wheel)
set(folders_of_judging gpu loader site graph check locate resolve)
set(folders_of_planning plan prebuild apply run api)
set(folders_of_program report cli)
if(WHEELREPAIR_LARGE_UNITS)
  foreach(unit bytes judging planning program)
    foreach(folder IN LISTS folders_of_${unit})
      set(unit_of_${folder} ${unit})
    endforeach()
  endforeach()
endif()
foreach(source IN LISTS sources program_sources)
  # CLI11, LIEF and toml++ are slow to compile, and windows.h defines common words as macros.
  if(NOT source MATCHES "(/parser|/audit_lief|/toml_library|_win32)\\.cpp$")
    cmake_path(GET source PARENT_PATH unit)
    cmake_path(GET unit FILENAME unit)
    if(DEFINED unit_of_${unit})
      set(unit ${unit_of_${unit}})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endif()
endforeach()
if(NOT MSVC)
  # Optimising CLI11 fully takes longer than anything else in the build. With -O0, the linker would
  # give the whole program this file's slow copies of std::string's functions.
  set_source_files_properties(src/cli/parser.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)
endif()

wheelrepair_embed(${PROJECT_BINARY_DIR}/embedded.cpp data)
add_library(wheelrepair STATIC ${sources} ${PROJECT_BINARY_DIR}/embedded.cpp)
add_library(wheelrepair::wheelrepair ALIAS wheelrepair)
target_compile_features(wheelrepair PUBLIC cxx_std_20)
target_include_directories(wheelrepair
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src)
target_link_libraries(wheelrepair PRIVATE
  ${wheelrepair_libraries} Threads::Threads
  $<BUILD_INTERFACE:wheelrepair::json> $<BUILD_INTERFACE:wheelrepair::toml>)
target_compile_definitions(wheelrepair PRIVATE WHEELREPAIR_VERSION="${PROJECT_VERSION}")

# For the program and the tests, which use the internal headers too.
add_library(wheelrepair_internals INTERFACE)
target_include_directories(wheelrepair_internals INTERFACE src)
target_link_libraries(wheelrepair_internals INTERFACE wheelrepair wheelrepair::fmt)

add_executable(wheelrepair_program ${program_sources})
set_target_properties(wheelrepair_program PROPERTIES OUTPUT_NAME wheelrepair INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(wheelrepair_program PRIVATE wheelrepair_internals wheelrepair::CLI11 wheelrepair::json wheelrepair::toml)
set_target_properties(wheelrepair wheelrepair_program PROPERTIES UNITY_BUILD_MODE GROUP)
# These read no bytes in bulk and have no fuzzer, so optimising them less only saves time.
set(deciding_units judging planning program ${folders_of_judging} ${folders_of_planning} ${folders_of_program})
if(CMAKE_CXX_FLAGS MATCHES -fsanitize=)
  set(less_optimised -O0 -fno-sanitize=fuzzer-no-link)
  # Like the other libraries, it is not ours to test, and parsing the catalog would be half of each run.
  set_source_files_properties(src/catalog/toml_library.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
  set_source_files_properties(${PROJECT_BINARY_DIR}/CMakeFiles/wheelrepair.dir/Unity/unity_catalog_cxx.cxx
    PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
elseif(NOT MSVC)
  set(less_optimised $<$<CONFIG:Release>:-O1>)
endif()
foreach(unit IN LISTS deciding_units)
  set_source_files_properties(
    ${PROJECT_BINARY_DIR}/CMakeFiles/wheelrepair.dir/Unity/unity_${unit}_cxx.cxx
    ${PROJECT_BINARY_DIR}/CMakeFiles/wheelrepair_program.dir/Unity/unity_${unit}_cxx.cxx
    PROPERTIES COMPILE_OPTIONS "${less_optimised}")
endforeach()
if(MINGW)
  target_link_options(wheelrepair_program PRIVATE -municode -s -Wl,--no-insert-timestamp)
endif()

include(cmake/install.cmake)
if(WHEELREPAIR_TESTS OR WHEELREPAIR_FUZZERS)
  enable_testing()
  add_subdirectory(tests)
endif()
