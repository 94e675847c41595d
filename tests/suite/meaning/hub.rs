//! Stands in for Hugging Face, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub struct Request {
    /// As in `GET /path HTTP/1.1`.
    pub line: String,
    pub from_byte: usize,
}

pub enum Reply {
    /// The part of this that was asked for.
    File(Vec<u8>),
    /// The same, but the connection breaks after so many bytes.
    Broken(Vec<u8>, usize),
    Missing,
}

pub struct Hub {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Hub {
    pub fn start(reply_to: impl Fn(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                seen.lock().unwrap().push(request.clone());
                // The client may have had enough.
                let _ = stream.write_all(&response(&request, &reply_to(&request)));
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> Request {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let start_of_range = |line: &String| {
        line.to_lowercase().strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok()
    };
    Request { line: head[0].clone(), from_byte: head.iter().find_map(start_of_range).unwrap_or(0) }
}

fn response(request: &Request, reply: &Reply) -> Vec<u8> {
    let found = if request.from_byte == 0 { "200 OK" } else { "206 Partial Content" };
    let (status, body, most_sent) = match reply {
        Reply::File(file) => (found, &file[request.from_byte..], usize::MAX),
        Reply::Broken(file, most_sent) => (found, &file[request.from_byte..], *most_sent),
        Reply::Missing => ("404 Not Found", &[][..], 0),
    };
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    [head.as_bytes(), &body[..most_sent.min(length)]].concat()
}
