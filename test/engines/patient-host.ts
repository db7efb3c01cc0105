/** Settings with which a host does not take a process that is short of CPU for a fault. */
export const PATIENT_HOST = {
  rooms: { createSeconds: 60, hangSeconds: 60 },
  sockets: { helloSeconds: 60, roomWaitSeconds: 60, silenceSeconds: 60, maxUnconfirmedSeconds: 60 },
  moves: { spreadSeconds: 0, frozenSeconds: 60 },
};
