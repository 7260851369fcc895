# Run at install time: puts the program, its shared libraries and their licence notices into the
# Python package. Expects `program`, `dependency_prefix`, `zydis_include` and `is_static`.
cmake_policy(VERSION 3.25)

set(package "${CMAKE_INSTALL_PREFIX}/wheelrepair")
file(INSTALL "${program}" DESTINATION "${package}/bin" USE_SOURCE_PERMISSIONS)
cmake_path(GET program FILENAME program_name)

if(CMAKE_HOST_WIN32 AND NOT is_static)
  # Windows looks beside a program first. So with all of conda's DLLs there, no namesake in System32
  # passes for one of them, and the C++ runtime comes along too. What it does not use is removed.
  file(GLOB offered "${dependency_prefix}/bin/*.dll" "${dependency_prefix}/../*.dll")
  list(FILTER offered EXCLUDE REGEX "/(api-ms-[^/]*|ucrtbase\\.dll)$")
  file(COPY ${offered} DESTINATION "${package}/bin")
  file(GET_RUNTIME_DEPENDENCIES
    EXECUTABLES "${package}/bin/${program_name}"
    RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^(api|ext)-ms-"
    POST_EXCLUDE_REGEXES "[/\\\\][Ss]ystem32[/\\\\]")
  list(TRANSFORM libraries REPLACE ".*[/\\\\]" "")
  list(TRANSFORM libraries TOLOWER)
  foreach(library IN LISTS offered)
    cmake_path(GET library FILENAME name)
    string(TOLOWER "${name}" folded)
    if(NOT folded IN_LIST libraries)
      file(REMOVE "${package}/bin/${name}")
    endif()
  endforeach()
elseif(NOT is_static)
  file(GET_RUNTIME_DEPENDENCIES
    EXECUTABLES "${program}"
    RESOLVED_DEPENDENCIES_VAR libraries
    CONFLICTING_DEPENDENCIES_PREFIX ignored
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH "${library}" library) # A wheel holds no links.
    file(COPY_FILE "${library}" "${package}/bin/${name}")
  endforeach()
  # conda's libraries already look beside themselves.
  file(RPATH_SET FILE "${package}/bin/${program_name}" NEW_RPATH "$ORIGIN")
endif()

# What is built from source collects its notices; conda keeps each package's in its cache.
foreach(folder "${dependency_prefix}/licenses" "${zydis_include}/../licenses")
  if(EXISTS "${folder}" AND NOT folder STREQUAL "/../licenses")
    file(COPY "${folder}" DESTINATION "${package}")
  endif()
endforeach()
set(linked "libzip|libdeflate|isa-l|openssl|liblief|mbedtls|libzlib|bzip2|zstd|liblzma|libstdcxx|libgcc|vc14_runtime")
file(GLOB records "${dependency_prefix}/conda-meta/*.json" "${dependency_prefix}/../conda-meta/*.json")
foreach(record IN LISTS records)
  if(NOT record MATCHES "/(${linked}|fmt|cli11|nlohmann_json|tomlplusplus)-[0-9][^/]*$")
    continue()
  endif()
  set(name ${CMAKE_MATCH_1})
  file(READ "${record}" json)
  string(JSON cache ERROR_VARIABLE ignored GET "${json}" extracted_package_dir)
  if(EXISTS "${cache}/info/licenses")
    file(COPY "${cache}/info/licenses/" DESTINATION "${package}/licenses/${name}")
  else()
    string(JSON license ERROR_VARIABLE ignored GET "${json}" license)
    file(WRITE "${package}/licenses/${name}.txt" "${name} is distributed under: ${license}\n")
  endif()
endforeach()
