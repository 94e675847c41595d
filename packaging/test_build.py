"""The tags of the platforms that this machine is not."""

import unittest

from build import platform_tag


class PlatformTag(unittest.TestCase):
    def test_linux_goes_by_the_newest_glibc(self) -> None:
        program = b"\0GLIBC_2.9\0GLIBC_2.34\0GLIBC_2.2.5\0"
        self.assertEqual(platform_tag("linux", "aarch64", program), "manylinux_2_34_aarch64")

    def test_macos_goes_by_the_deployment_target(self) -> None:
        self.assertEqual(platform_tag("darwin", "arm64", b""), "macosx_11_0_arm64")

    def test_another_c_library_is_refused(self) -> None:
        with self.assertRaises(SystemExit):
            platform_tag("linux", "x86_64", b"")
