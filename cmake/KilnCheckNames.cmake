# A script for kiln_add_kernels: fails unless each of NAMES is in one of FILES, which
# `kiln compile --embed` wrote.
cmake_minimum_required(VERSION 3.22)

set(found "")
foreach(file IN LISTS FILES)
  file(STRINGS "${file}" rows REGEX "^    {\"")
  string(APPEND found "${rows}")
endforeach()
foreach(name ${NAMES})
  string(FIND "${found}" "{\"${name}\", " position)
  if(position EQUAL -1)
    message(SEND_ERROR "kiln_add_kernels: no source declares the name '${name}'")
  endif()
endforeach()
