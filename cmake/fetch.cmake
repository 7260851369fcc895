# If a library is missing, gets all of environment.yml's from conda-forge, into the build's own folder.
# All come from there, since conda's libraries expect each other's builds.

function(wheelrepair_find_missing output)
  set(${output} "" PARENT_SCOPE)
  foreach(name IN LISTS ARGN)
    list(GET wheelrepair_files_${name} 0 header)
    unset(folder)
    find_path(folder ${header} PATH_SUFFIXES include NO_CACHE)
    if(NOT folder AND NOT WHEELREPAIR_${name}_INCLUDE)
      set(${output} ${name} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

function(wheelrepair_create_environment prefix missing packages)
  # In an activated prompt conda may be only a shell function, and then these name its program.
  set(hints "")
  foreach(program "$ENV{MAMBA_EXE}" "$ENV{CONDA_EXE}")
    cmake_path(GET program PARENT_PATH folder)
    list(APPEND hints ${folder})
  endforeach()
  find_program(conda NAMES micromamba mamba conda mamba.bat conda.bat HINTS ${hints} NO_CACHE)
  if(NOT conda)
    # The leading spaces keep CMake from wrapping the lines.
    message(FATAL_ERROR
      " ${missing} was not found, and neither was conda, mamba or micromamba to fetch it with.\n"
      " Install one of those, for example Miniforge, and run this again from its prompt.")
  endif()
  list(JOIN packages " " listed)
  message(NOTICE "${missing} was not found, so ${conda} fetches ${listed} into ${prefix}. "
    "None of your environments is changed.")
  file(REMOVE_RECURSE "${prefix}")
  # It must not stay in the user's list of environments, long after pip has deleted it. conda has a
  # setting for that, and mamba lists only what it creates.
  set(ENV{CONDA_REGISTER_ENVS} false)
  file(WRITE "${prefix}/conda-meta/history" "")
  execute_process(
    COMMAND "${conda}" install --yes --quiet --prefix "${prefix}" --override-channels --channel conda-forge
      ${packages}
    RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR " ${conda} could not fetch the libraries; its reason is above.")
  endif()
endfunction()

function(wheelrepair_fetch_if_missing)
  set(names libzip libdeflate isa-l OpenSSL fmt CLI11 json toml)
  file(STRINGS "${PROJECT_SOURCE_DIR}/environment.yml" packages REGEX "^  - [a-z0-9_-]+=[0-9.]+$")
  list(TRANSFORM packages REPLACE "^  - " "")
  if(WHEELREPAIR_LIEF)
    list(APPEND names LIEF)
  else()
    list(FILTER packages EXCLUDE REGEX "^liblief=")
  endif()
  if(NOT WHEELREPAIR_TESTS)
    list(FILTER packages EXCLUDE REGEX "^catch2=")
  endif()

  set(prefix "${PROJECT_BINARY_DIR}/libraries")
  string(SHA256 recipe "${packages}")
  set(stamp "${prefix}/fetched-${recipe}")
  if(NOT EXISTS "${stamp}")
    if(EXISTS "${prefix}")
      set(missing "This set of libraries")
    else()
      wheelrepair_find_missing(missing ${names})
    endif()
    if(NOT missing OR CMAKE_CROSSCOMPILING)
      return()
    endif()
    wheelrepair_create_environment("${prefix}" "${missing}" "${packages}")
    file(TOUCH "${stamp}")
  endif()
  set(CMAKE_PREFIX_PATH "${prefix}" "${prefix}/Library" ${CMAKE_PREFIX_PATH} PARENT_SCOPE)
endfunction()
