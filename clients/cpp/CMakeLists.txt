cmake_minimum_required(VERSION 3.20)
project(Tallykeep VERSION 0.1.1 LANGUAGES CXX)

option(TALLYKEEP_WITH_GRPC "Build the transport that uses gRPC" ON)
option(TALLYKEEP_BUILD_TESTS "Build the programs that scripts/check-cpp runs" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Generate.cmake)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Tallykeep::messages: the generated classes.
tallykeep_generate("${CMAKE_CURRENT_SOURCE_DIR}/../../proto" "${CMAKE_CURRENT_BINARY_DIR}/generated" message_sources)
add_library(tallykeep_messages STATIC ${message_sources})
target_compile_features(tallykeep_messages PUBLIC cxx_std_17)
target_include_directories(tallykeep_messages SYSTEM PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/generated>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
# Some messages have fields named min and max, which windows.h would take for its macros.
target_compile_definitions(tallykeep_messages PUBLIC $<$<PLATFORM_ID:Windows>:NOMINMAX>)
target_compile_options(tallykeep_messages PRIVATE $<$<CXX_COMPILER_ID:MSVC>:/bigobj>)
target_link_libraries(tallykeep_messages PUBLIC protobuf::libprotobuf)

# Tallykeep::client: all but a transport.
add_library(tallykeep_client STATIC
  src/caller.cc src/calls.cc src/client.cc src/credentials.cc src/error.cc src/follower.cc src/player_state.cc src/retries.cc)
target_include_directories(tallykeep_client PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(tallykeep_client PUBLIC tallykeep_messages Threads::Threads)
set(libraries messages client)

# Tallykeep::grpc: the client, with gRPC's transport.
if(TALLYKEEP_WITH_GRPC)
  add_library(tallykeep_grpc STATIC src/grpc_connections.cc src/grpc_transport.cc)
  target_link_libraries(tallykeep_grpc PUBLIC tallykeep_client PRIVATE gRPC::grpc++)
  list(APPEND libraries grpc)
endif()

foreach(library IN LISTS libraries)
  add_library(Tallykeep::${library} ALIAS tallykeep_${library})
  set_target_properties(tallykeep_${library} PROPERTIES EXPORT_NAME ${library} POSITION_INDEPENDENT_CODE ON)
  install(TARGETS tallykeep_${library} EXPORT TallykeepTargets)
endforeach()

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Tallykeep")
configure_package_config_file(cmake/TallykeepConfig.cmake.in TallykeepConfig.cmake INSTALL_DESTINATION "${package_folder}")
install(DIRECTORY include/ "${CMAKE_CURRENT_BINARY_DIR}/generated/" TYPE INCLUDE FILES_MATCHING PATTERN "*.h" PATTERN "*.inc")
install(EXPORT TallykeepTargets NAMESPACE Tallykeep:: DESTINATION "${package_folder}")
install(FILES cmake/Dependencies.cmake "${CMAKE_CURRENT_BINARY_DIR}/TallykeepConfig.cmake" DESTINATION "${package_folder}")

if(TALLYKEEP_BUILD_TESTS)
  add_subdirectory(tests)
endif()
