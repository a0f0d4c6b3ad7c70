# The libraries are held to these, and the tests' programs too.
set(strict -std=c++17 -fno-exceptions -fno-rtti -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
target_compile_options(tallykeep_client PRIVATE ${strict})
target_compile_options(tallykeep_grpc PRIVATE ${strict})

get_target_property(sources tallykeep_client SOURCES)
get_target_property(grpc_sources tallykeep_grpc SOURCES)
list(APPEND sources ${grpc_sources})
list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/")

# Each sanitizer gets the libraries again, as one file, which is quicker to compile. Its program is the conformance
# suite's driver or, with the argument "ticks", the tests that need no server.
foreach(sanitizer thread address)
  add_executable(driver_${sanitizer} ${sources} driver.cc main.cc ticks.cc)
  set_target_properties(driver_${sanitizer} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(driver_${sanitizer} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_compile_options(driver_${sanitizer} PRIVATE ${strict} -g1 -fsanitize=${sanitizer})
  target_link_options(driver_${sanitizer} PRIVATE -fsanitize=${sanitizer})
  target_link_libraries(driver_${sanitizer} PRIVATE tallykeep_messages gRPC::grpc++ Threads::Threads)
endforeach()
target_compile_options(driver_address PRIVATE -fsanitize=undefined -fno-sanitize-recover=all)
target_link_options(driver_address PRIVATE -fsanitize=undefined)
# Or gRPC, whose locks the sanitizer cannot see, would call this program's checked copies of templates.
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/hidden.map" "{ local: *; };")
target_link_options(driver_thread PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/hidden.map")
