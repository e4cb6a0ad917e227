cmake_minimum_required(VERSION 3.20)
project(ros_pcc)
include(cmake/wheel_fixups.cmake)
find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} srv/CompleteObject.srv
  DEPENDENCIES geometry_msgs sensor_msgs)

# rosidl has called ament_python_install_package(ros_pcc), and a second call is an error. So the
# modules are added to the folder that it installs, less what `pip install -e` left among them.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_dir}/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE PATTERN "*.so" EXCLUDE
  PATTERN "srv" EXCLUDE PATTERN "srv/*" EXCLUDE)
install(PROGRAMS scripts/completion_node scripts/ros-pcc DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/ros-pcc DESTINATION bin)
install(DIRECTORY config examples launch rviz DESTINATION share/${PROJECT_NAME})

# What concerns ROS, against the installed package. As for the node, `python3` is the one on PATH.
if(BUILD_TESTING)
  set(tests package launch ros_libraries ros_habits)
  list(TRANSFORM tests REPLACE ".+" "${PROJECT_SOURCE_DIR}/test/test_\\0.py")
  add_test(NAME pytest COMMAND /usr/bin/env python3 -m pytest -p no:cacheprovider ${tests})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
