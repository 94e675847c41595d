//! Safe forms of the calls to macOS's own library.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::null_mut;

#[cfg(target_os = "macos")]
pub use libc as library;

#[cfg(target_os = "linux")]
pub use super::stand_in::library;

/// These two are in `<sys/proc_info.h>`, and not in the libc crate.
const PROC_UID_ONLY: u32 = 4;
const PROC_PIDFDVNODEPATHINFO: c_int = 2;

/// `struct vnode_fdinfowithpath`.
#[repr(C)]
pub struct OpenFileInfo {
    pub flags: u32,
    _status_offset_type_and_guard: [u32; 5],
    pub node: library::vnode_info_path,
}

#[cfg(target_os = "macos")]
const _: () = assert!(size_of::<OpenFileInfo>() == 1200);

/// Has `call` fill one `T`. It gets a buffer and its size, and returns the bytes that it wrote.
///
/// # Safety
/// Any bytes must be a valid `T`.
unsafe fn one<T>(call: impl Fn(*mut c_void, c_int) -> c_int) -> Option<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    let size = c_int::try_from(size_of::<T>()).ok()?;
    if call(value.as_mut_ptr().cast(), size) != size {
        return None;
    }
    // SAFETY: every byte is set, and the caller vouches for the type.
    Some(unsafe { value.assume_init() })
}

/// Has `call` fill a list. Given no buffer, it returns a size that leaves room for some growth.
fn list<T: Clone>(blank: T, call: impl Fn(*mut c_void, c_int) -> c_int) -> Vec<T> {
    let count_in = |bytes: c_int| usize::try_from(bytes).unwrap_or(0) / size_of::<T>();
    let mut items = vec![blank; count_in(call(null_mut(), 0))];
    let size = c_int::try_from(size_of_val(items.as_slice())).unwrap_or(0);
    let written = call(items.as_mut_ptr().cast(), size);
    items.truncate(count_in(written));
    items
}

fn about_process(pid: u32, flavor: c_int) -> impl Fn(*mut c_void, c_int) -> c_int {
    // SAFETY: `one` and `list` pass a buffer of the size that they give.
    move |buffer, size| unsafe { library::proc_pidinfo(pid.cast_signed(), flavor, 0, buffer, size) }
}

pub fn own_users_pids() -> Vec<u32> {
    let user = rustix::process::getuid().as_raw();
    // SAFETY: `list` passes a buffer of the size that it gives.
    list(0, |buffer, size| unsafe { library::proc_listpids(PROC_UID_ONLY, user, buffer, size) })
}

/// `None` also for another user's process.
pub fn process_info(pid: u32) -> Option<library::proc_bsdinfo> {
    // SAFETY: the type holds only numbers.
    unsafe { one(about_process(pid, library::PROC_PIDTBSDINFO)) }
}

pub fn folders(pid: u32) -> Option<library::proc_vnodepathinfo> {
    // SAFETY: the type holds only numbers.
    unsafe { one(about_process(pid, library::PROC_PIDVNODEPATHINFO)) }
}

pub fn descriptors(pid: u32) -> Vec<library::proc_fdinfo> {
    let blank = library::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 };
    list(blank, about_process(pid, library::PROC_PIDLISTFDS))
}

pub fn open_file(pid: u32, descriptor: c_int) -> Option<OpenFileInfo> {
    let pid = pid.cast_signed();
    // SAFETY: the type holds only numbers, and `one` passes a buffer of the size that it gives.
    unsafe {
        one(|buffer, size| {
            library::proc_pidfdinfo(pid, descriptor, PROC_PIDFDVNODEPATHINFO, buffer, size)
        })
    }
}

pub fn program_path(pid: u32) -> Option<Vec<c_char>> {
    let size = library::PROC_PIDPATHINFO_MAXSIZE.cast_unsigned();
    let mut path: Vec<c_char> = vec![0; size as usize];
    // SAFETY: the buffer has the size that is given.
    let length =
        unsafe { library::proc_pidpath(pid.cast_signed(), path.as_mut_ptr().cast(), size) };
    if length > 0 { Some(path) } else { None }
}

/// A buffer that is too small gets the end of the area, not its start, so the size is asked first.
pub fn argument_area(pid: u32) -> Option<Vec<u8>> {
    let mut name = [library::CTL_KERN, library::KERN_PROCARGS2, pid.cast_signed()];
    let mut read_into = |buffer: *mut u8, mut size: usize| {
        // SAFETY: the name has three parts, and the buffer is null or has the size that is given.
        let status = unsafe {
            library::sysctl(name.as_mut_ptr(), 3, buffer.cast(), &raw mut size, null_mut(), 0)
        };
        if status == 0 { Some(size) } else { None }
    };
    // Some versions leave the count of the arguments out of that size.
    let mut area = vec![0; read_into(null_mut(), 0)? + 2 * size_of::<c_int>()];
    let size = read_into(area.as_mut_ptr(), area.len())?;
    area.truncate(size);
    Some(area)
}

/// Asking for the peer's pid too, as tokio's `peer_cred` does, fails once the peer has closed.
pub fn peer_user(connection: BorrowedFd) -> Option<u32> {
    let mut user = 0;
    let mut group = 0;
    // SAFETY: both pointers are to numbers that outlive the call.
    let status =
        unsafe { library::getpeereid(connection.as_raw_fd(), &raw mut user, &raw mut group) };
    if status == 0 { Some(user) } else { None }
}
