# The command, and libopwright with its headers, its pkg-config file and its CMake package.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Programs fill public structs, so this number rises in each release in which one has grown. It names
# the file too, so that installing leaves older programs the library that they were linked with.
set_target_properties(opwright PROPERTIES SOVERSION 2)
set(package "${CMAKE_INSTALL_LIBDIR}/cmake/opwright")
install(TARGETS command)
install(TARGETS opwright EXPORT opwright INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/opwright TYPE INCLUDE)
install(EXPORT opwright NAMESPACE opwright:: FILE opwright-config.cmake DESTINATION "${package}")
write_basic_package_version_file(opwright-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/opwright-config-version.cmake" DESTINATION "${package}")

file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/opwright.pc.in opwright.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/opwright.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
