C     SPDX-License-Identifier: GPL-2.0-only
C     False sharing in fixed form: a COMMON block, and arrays that are
C     passed with their bounds. It fails if a count is lost.
      PROGRAM LEGACY
      IMPLICIT NONE
      INTEGER NT, NG
      PARAMETER (NT = 2, NG = 3)
      INTEGER*8 NIN, NOUT, NHITS(NT), NDONE, NSUM
      COMMON /TALLY/ NIN, NOUT
      COMMON /PERCPU/ NHITS
      INTEGER*8 NWORK(NG, NT), NPART(NT)
      DOUBLE PRECISION SECS, FINISH, OMP_GET_WTIME
      INTEGER OMP_GET_THREAD_NUM, ME, I, J, MODE
      CHARACTER*16 TEXT
      CALL GET_ENVIRONMENT_VARIABLE('RUN_S', TEXT)
      READ (TEXT, *) SECS
      CALL GET_COMMAND_ARGUMENT(1, TEXT)
      MODE = INDEX('tally percpu work part', TRIM(TEXT))
      NWORK = 0
      NPART = 0
      NDONE = 0
      FINISH = OMP_GET_WTIME() + SECS
C$OMP PARALLEL NUM_THREADS(NT) PRIVATE(ME) REDUCTION(+:NDONE)
C$OMP&FIRSTPRIVATE(MODE, FINISH)
      ME = 1
C$    ME = OMP_GET_THREAD_NUM() + 1
      DO WHILE (OMP_GET_WTIME() .LT. FINISH)
         IF (MODE .EQ. 1) CALL CROSS(ME)
         IF (MODE .EQ. 7) CALL HIT(ME)
         IF (MODE .EQ. 14) CALL SWEEP(NWORK(1, ME), NG)
         IF (MODE .EQ. 19) CALL GATHER(NPART, NT, ME)
         NDONE = NDONE + 3000
      END DO
C$OMP END PARALLEL
      NSUM = NIN + NOUT
      DO 20 J = 1, NT
         NSUM = NSUM + NHITS(J) + 0 * NHITS(1) + 0 * NPART(1) + NPART(J)
         DO 10 I = 1, NG
            NSUM = NSUM +
C           A comment may stand between the lines of a statement.
     &             NWORK(I, J)
   10    CONTINUE
   20 CONTINUE
      IF (NSUM .NE. NDONE) STOP 1
      PRINT '(I0)', INT(NDONE / SECS, 8)
      END
