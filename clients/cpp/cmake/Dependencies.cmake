# What the libraries need, both to be built and to be used.
find_package(Threads REQUIRED)

# Protobuf 22 and later must be found through its own package, which Debian's older one lacks.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()

if(TALLYKEEP_WITH_GRPC)
  find_package(gRPC CONFIG REQUIRED)
endif()
