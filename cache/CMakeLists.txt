# RocksDB's own CMake package asks for the development files of every codec that it was built with.
foreach(library rocksdb zstd)
  find_library(KILN_${library}_LIBRARY ${library} REQUIRED)
endforeach()
find_path(KILN_rocksdb_INCLUDE rocksdb/db.h REQUIRED)
find_path(KILN_zstd_INCLUDE zstd.h REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)

kiln_library(kiln_cache DIRECTORIES sets shared shared/valkey store
  PUBLIC kiln_core
  PRIVATE kiln_tls ${KILN_rocksdb_LIBRARY} ${KILN_zstd_LIBRARY} Boost::url)
target_include_directories(kiln_cache SYSTEM PRIVATE ${KILN_rocksdb_INCLUDE} ${KILN_zstd_INCLUDE})
