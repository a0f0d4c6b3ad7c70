cmake_minimum_required(VERSION 3.20)
project(Quests LANGUAGES CXX)

find_package(Tallykeep REQUIRED)
add_executable(quests quests.cc)
target_link_libraries(quests PRIVATE Tallykeep::grpc)
