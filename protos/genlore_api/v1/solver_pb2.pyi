from genlore_api.v1 import clusters_pb2 as _clusters_pb2
from genlore_api.v1 import edits_pb2 as _edits_pb2
from genlore_api.v1 import experiments_pb2 as _experiments_pb2
from genlore_api.v1 import groupings_pb2 as _groupings_pb2
from genlore_api.v1 import inputs_pb2 as _inputs_pb2
from genlore_api.v1 import preview_pb2 as _preview_pb2
from genlore_api.v1 import provenance_pb2 as _provenance_pb2
from genlore_api.v1 import rules_pb2 as _rules_pb2
from genlore_api.v1 import runs_pb2 as _runs_pb2
from genlore_api.v1 import starter_pb2 as _starter_pb2
from google.protobuf import descriptor as _descriptor
from typing import ClassVar as _ClassVar

DESCRIPTOR: _descriptor.FileDescriptor
