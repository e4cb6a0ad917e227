cmake_minimum_required(VERSION 3.20)
project(ros_pcc NONE)
find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)

ament_python_install_package(${PROJECT_NAME})
install(PROGRAMS scripts/completion_node scripts/ros-pcc DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/ros-pcc DESTINATION bin)
install(DIRECTORY launch config rviz DESTINATION share/${PROJECT_NAME})

ament_package()
