//! Lets a debug build on Linux run the code for macOS, against `tests/support/macos.c`.

use std::ffi::{CStr, c_void};
use std::sync::LazyLock;

pub fn is_loaded() -> bool {
    static IS_LOADED: LazyLock<bool> =
        LazyLock::new(|| !address_of(c"panewise_macos_stand_in").is_null());
    *IS_LOADED
}

fn address_of(name: &CStr) -> *mut c_void {
    // SAFETY: the name ends with a zero byte.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }
}

/// What the libc crate has on macOS, with only the fields that are read.
#[allow(non_camel_case_types, reason = "the names are the libc crate's")]
pub mod library {
    use std::ffi::{CString, c_char, c_int, c_uint, c_void};

    pub const CTL_KERN: c_int = 1;
    pub const KERN_PROCARGS2: c_int = 49;
    pub const PROC_PIDLISTFDS: c_int = 1;
    pub const PROC_PIDTBSDINFO: c_int = 3;
    pub const PROC_PIDVNODEPATHINFO: c_int = 9;
    pub const PROC_PIDPATHINFO_MAXSIZE: c_int = 4096;
    pub const PROX_FDTYPE_VNODE: c_int = 1;
    pub const SSTOP: u32 = 4;
    pub const SZOMB: u32 = 5;

    #[repr(C)]
    pub struct proc_bsdinfo {
        pub pbi_status: u32,
        pub pbi_ppid: u32,
        pub pbi_comm: [c_char; 16],
        pub e_tdev: u32,
        pub e_tpgid: u32,
        pub pbi_start_tvsec: u64,
    }

    #[repr(C)]
    pub struct vnode_info_path {
        pub vip_path: [[c_char; 32]; 32],
    }

    #[repr(C)]
    pub struct proc_vnodepathinfo {
        pub pvi_cdir: vnode_info_path,
    }

    #[derive(Clone)]
    #[repr(C)]
    pub struct proc_fdinfo {
        pub proc_fd: i32,
        pub proc_fdtype: u32,
    }

    /// Declares functions that are looked up when they are called, since Linux cannot link them.
    macro_rules! loaded {
        ($($name:ident($($argument:ident: $kind:ty),*);)*) => {$(
            pub unsafe fn $name($($argument: $kind),*) -> c_int {
                type Function = unsafe extern "C" fn($($kind),*) -> c_int;
                let address = super::address_of(&CString::new(stringify!($name)).unwrap_or_default());
                // SAFETY: the address is null, or that of a function with this signature.
                let function = unsafe { std::mem::transmute::<*mut c_void, Option<Function>>(address) };
                // SAFETY: the caller vouches for the arguments.
                function.map_or(-1, |function| unsafe { function($($argument),*) })
            }
        )*};
    }

    loaded! {
        getpeereid(socket: c_int, user: *mut u32, group: *mut u32);
        proc_listpids(kind: u32, user: u32, buffer: *mut c_void, size: c_int);
        proc_pidfdinfo(pid: c_int, descriptor: c_int, flavor: c_int, buffer: *mut c_void, size: c_int);
        proc_pidinfo(pid: c_int, flavor: c_int, argument: u64, buffer: *mut c_void, size: c_int);
        proc_pidpath(pid: c_int, buffer: *mut c_void, size: u32);
        sysctl(name: *mut c_int, parts: c_uint, old: *mut c_void, size: *mut usize, new: *mut c_void, new_size: usize);
    }
}
