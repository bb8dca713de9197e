//! A real S3 server, SeaweedFS, on loopback.

use std::fs;
use std::process::{Command, Stdio};

use futures_util::StreamExt;
use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3Builder;
use serde_json::{Value, json};

use super::command::Home;
use super::daemon::{Process, free_port};
use super::eventually;

pub(crate) const BUCKET: &str = "logs";
/// May list and read the bucket, and no more.
pub(crate) const READER: [&str; 2] = ["reader", "reader-hush"];
const WRITER: [&str; 2] = ["writer", "writer-hush"];

pub(crate) struct S3 {
    pub(crate) url: String,
    _process: Process,
    home: Home,
}

fn identity([id, secret]: [&str; 2], actions: &[&str]) -> Value {
    json!({"name": id, "credentials": [{"accessKey": id, "secretKey": secret}], "actions": actions})
}

impl S3 {
    pub(crate) fn start() -> Option<Self> {
        let identities = [
            identity(WRITER, &["Admin", "Write"]),
            identity(READER, &["Read", "List"]),
            identity(["idle", "hush"], &[]),
        ];
        Self::start_with(&identities)
    }

    /// It asks nobody for credentials.
    pub(crate) fn start_open() -> Option<Self> {
        Self::start_with(&[
            identity(WRITER, &["Admin", "Write"]),
            json!({"name": "anonymous", "actions": ["Read", "List"]}),
        ])
    }

    fn start_with(identities: &[Value]) -> Option<Self> {
        super::program("curl")?;
        let (mut weed, home) = (Command::new(super::program("weed")?), Home::new());
        home.write("s3.json", json!({ "identities": identities }).to_string());
        weed.args("server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.config=s3.json -s3.port.iceberg=0 -s3.localSocket=s3 -filer.localSocket=filer".split(' '));
        weed.args([
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64",
            "-volume.max=20",
            "-volume.minFreeSpace=0",
        ]);
        for part in [
            "master.port",
            "master.port.grpc",
            "volume.port",
            "volume.port.grpc",
            "filer.port",
            "filer.port.grpc",
            "s3.port.grpc",
        ] {
            weed.arg(format!("-{part}={}", free_port()));
        }
        let (port, log) = (free_port(), fs::File::create(home.path("log")).unwrap());
        weed.arg(format!("-s3.port={port}")).env_clear().current_dir(home.path("")).stdout(Stdio::null()).stderr(log);
        let server = Self { url: format!("http://127.0.0.1:{port}"), _process: Process(weed.spawn().unwrap()), home };
        let mut create = Command::new("curl");
        create.args([
            "--silent",
            "--fail",
            "--noproxy",
            "*",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "--request",
            "PUT",
            "--user",
        ]);
        create.args([WRITER.join(":"), format!("{}/{BUCKET}", server.url)]).stdout(Stdio::null());
        eventually(|| {
            create
                .status()
                .unwrap()
                .success()
                .then_some(())
                .ok_or_else(|| fs::read_to_string(server.home.path("log")).unwrap())
        });
        Some(server)
    }

    pub(crate) fn put(&self, objects: impl IntoIterator<Item = (String, Vec<u8>)>) {
        let builder = AmazonS3Builder::new().with_endpoint(&self.url).with_allow_http(true).with_bucket_name(BUCKET);
        let builder = builder.with_proxy_url(&self.url).with_proxy_excludes("127.0.0.1");
        let client = builder.with_access_key_id(WRITER[0]).with_secret_access_key(WRITER[1]).build().unwrap();
        let put = async |(key, bytes): (String, Vec<u8>)| {
            client.put(&object_store::path::Path::parse(key).unwrap(), bytes.into()).await.unwrap();
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(futures_util::stream::iter(objects).for_each_concurrent(4, put));
    }
}
