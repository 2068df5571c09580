from .errors import CasecastError as CasecastError
from .formats.logs import read_log as read_log
from .log import END as END
from .log import EventLog as EventLog
from .petri import PetriNet as PetriNet
from .tree import ProcessTree as ProcessTree
