<?xml version="1.0"?>
<package format="3">
  <name>ros_pcc</name>
  <version>0.1.0</version>
  <description>Makes sparse LiDAR dense, with KISS-ICP and PatchScene, and completes objects with 3DDM.</description>
  <maintainer email="maintainers@users.noreply.rospcc.example">ros_pcc maintainers</maintainer>
  <license file="LICENSE">Apache-2.0</license>
  <!-- The trained weights only: see the model cards in ros_pcc/weights. -->
  <license>CC-BY-NC-SA-4.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>geometry_msgs</depend>
  <depend>sensor_msgs</depend>

  <!-- torch, kiss-icp and the other Python libraries come from requirements.txt. -->
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- For examples/ and the tests only. -->
  <exec_depend>sensor_msgs_py</exec_depend>
  <exec_depend>tf_transformations</exec_depend>

  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-yaml</test_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
