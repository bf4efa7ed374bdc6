# RocksDB's own CMake package asks for the development files of every codec that it was built with.
find_library(KILN_rocksdb_LIBRARY rocksdb REQUIRED)
find_path(KILN_rocksdb_INCLUDE rocksdb/db.h REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)

kiln_library(kiln_cache DIRECTORIES sets shared shared/valkey store
  PUBLIC kiln_core kiln_compression
  PRIVATE kiln_tls ${KILN_rocksdb_LIBRARY} Boost::url)
target_include_directories(kiln_cache SYSTEM PRIVATE ${KILN_rocksdb_INCLUDE})
