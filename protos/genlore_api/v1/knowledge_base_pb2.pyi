from genlore_api.v1 import curation_pb2 as _curation_pb2
from genlore_api.v1 import diff_pb2 as _diff_pb2
from genlore_api.v1 import edits_pb2 as _edits_pb2
from genlore_api.v1 import groupings_pb2 as _groupings_pb2
from genlore_api.v1 import inputs_pb2 as _inputs_pb2
from genlore_api.v1 import operations_pb2 as _operations_pb2
from genlore_api.v1 import provenance_pb2 as _provenance_pb2
from genlore_api.v1 import rule_types_pb2 as _rule_types_pb2
from genlore_api.v1 import rules_pb2 as _rules_pb2
from genlore_api.v1 import runs_pb2 as _runs_pb2
from genlore_api.v1 import upkeep_pb2 as _upkeep_pb2
from genlore_api.v1 import verification_pb2 as _verification_pb2
from google.protobuf import descriptor as _descriptor
from typing import ClassVar as _ClassVar

DESCRIPTOR: _descriptor.FileDescriptor
